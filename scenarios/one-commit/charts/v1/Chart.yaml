apiVersion: v2
name: web
description: Shows which chart and values it was rendered from.
version: 1.0.0
