apiVersion: v2
name: workloads
description: Deployments that request CPU, and surge when they roll.
version: 1.0.0
