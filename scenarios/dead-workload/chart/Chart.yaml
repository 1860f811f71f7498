apiVersion: v2
name: vm
version: 0.0.0
