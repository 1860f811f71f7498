apiVersion: v2
name: policy
version: 0.0.0
