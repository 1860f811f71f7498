apiVersion: v2
name: vm
description: A virtual machine, which has a pod only while it runs.
version: 1.0.0
