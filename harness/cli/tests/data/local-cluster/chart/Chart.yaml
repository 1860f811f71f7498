apiVersion: v2
name: early
version: 1.0.0
