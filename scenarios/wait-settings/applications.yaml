# One application for each definition of the catalogue.
apiVersion: apps.cozystack.io/v1alpha1
kind: UnsetDisk
metadata: {name: unset, namespace: tenant-a}
---
apiVersion: apps.cozystack.io/v1alpha1
kind: AlwaysCurrentDisk
metadata: {name: always-current, namespace: tenant-a}
---
apiVersion: apps.cozystack.io/v1alpha1
kind: NeverCurrentDisk
metadata: {name: never-current, namespace: tenant-a}
---
apiVersion: apps.cozystack.io/v1alpha1
kind: UnevaluableDisk
metadata: {name: unevaluable, namespace: tenant-a}
---
apiVersion: apps.cozystack.io/v1alpha1
kind: SyntaxErrorDisk
metadata: {name: syntax-error, namespace: tenant-a}
---
apiVersion: apps.cozystack.io/v1alpha1
kind: FailedDisk
metadata: {name: failed, namespace: tenant-a}
---
apiVersion: apps.cozystack.io/v1alpha1
kind: AbsentKindDisk
metadata: {name: absent-kind, namespace: tenant-a}
---
apiVersion: apps.cozystack.io/v1alpha1
kind: LegacyDisk
metadata: {name: legacy, namespace: tenant-a}
---
apiVersion: apps.cozystack.io/v1alpha1
kind: LegacyExpressionDisk
metadata: {name: legacy-expression, namespace: tenant-a}
---
apiVersion: apps.cozystack.io/v1alpha1
kind: LegacyDeploymentDisk
metadata: {name: legacy-deployment, namespace: tenant-a}
spec: {deployment: true}
---
apiVersion: apps.cozystack.io/v1alpha1
kind: DisableWaitDisk
metadata: {name: disable-wait, namespace: tenant-a}
