name: Release

on:
  push:
    tags: ["v*"]
  # Builds and tries everything, and publishes nothing.
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, architecture: amd64}
          - {runner: ubuntu-24.04-arm, architecture: arm64}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      ARCHITECTURE: ${{ matrix.architecture }}
      # A release never ships the stand-in.
      UPGAUGE_HELM_CONTROLLER: upstream
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - if: github.event_name == 'push'
        run: ci/release/check-tag "$GITHUB_REF_NAME" "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      # Debian 12 has an older glibc than the runner, and is the image's base.
      - run: docker run --rm --user "$(id -u):$(id -g)" --volume "$PWD:/src" --workdir /src rust:1.95.0-bookworm make dist
      - run: ci/release/try archive dist/*.tar.gz
      - run: |
          ci/release/build-image dist/*.tar.gz "upgauge:$ARCHITECTURE" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          ci/release/try image "upgauge:$ARCHITECTURE"
          mkdir images
          docker save --output "images/$ARCHITECTURE.tar" "upgauge:$ARCHITECTURE"
      - uses: actions/upload-artifact@v4
        with:
          name: release-${{ matrix.architecture }}
          path: |
            dist
            images
          if-no-files-found: error
          retention-days: 3

  # Only this job may write, and it runs nothing that was built.
  publish:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: actions/download-artifact@v5
        with:
          pattern: release-*
          merge-multiple: true
      - name: Push the image
        run: |
          image=ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          for architecture in amd64 arm64; do
            docker load --input "images/$architecture.tar"
            docker tag "upgauge:$architecture" "$image-$architecture"
            docker push "$image-$architecture"
          done
          docker buildx imagetools create --tag "$image" "$image-amd64" "$image-arm64"
      - name: Publish the archives
        working-directory: dist
        run: |
          cat -- *.sha256 >SHA256SUMS
          sha256sum --check SHA256SUMS
          flags=(--verify-tag --generate-notes)
          [[ $GITHUB_REF_NAME != *-* ]] || flags+=(--prerelease)
          gh release create "$GITHUB_REF_NAME" "${flags[@]}" ./*
