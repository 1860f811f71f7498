apiVersion: v2
name: catalogue
description: A definition or a component for each row. From version 2 they have their wait settings.
version: 1.0.0
