apiVersion: v2
name: child
version: 0.0.0
