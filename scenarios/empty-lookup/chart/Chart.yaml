apiVersion: v2
name: app
version: 0.0.0
