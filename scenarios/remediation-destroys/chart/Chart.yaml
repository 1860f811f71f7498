apiVersion: v2
name: db
version: 0.0.0
