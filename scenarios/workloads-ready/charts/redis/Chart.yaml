apiVersion: v2
name: redis
description: A resource whose operator never writes a status.
version: 1.0.0
