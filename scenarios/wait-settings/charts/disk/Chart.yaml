apiVersion: v2
name: disk
description: A DataVolume and, from version 2 and if asked for, a Deployment.
version: 1.0.0
