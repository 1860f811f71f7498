# Copy this job into .gitlab-ci.yml, and name the image. docs/pull-requests.md explains it.
upgauge:
  image:
    name: ghcr.io/OWNER/upgauge:0.1.0
    entrypoint: [""]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  interruptible: true
  variables:
    GIT_DEPTH: "0"
  cache:
    key: upgauge-sources
    paths: [.upgauge-sources]
    when: always
  script:
    # GitLab caches only what is in the project's folder.
    - mkdir -p .upgauge-sources && ln -sfn "$PWD/.upgauge-sources" "$UPGAUGE_CACHE/sources"
    # A merge request's pipeline does not fetch the target branch, and a fork's `origin` is the fork.
    - target=$CI_MERGE_REQUEST_TARGET_BRANCH_NAME
    - remote=${CI_REPOSITORY_URL%"$CI_PROJECT_PATH.git"}$CI_MERGE_REQUEST_PROJECT_PATH.git
    - git fetch --quiet "$remote" "+refs/heads/$target:refs/remotes/origin/$target"
    - rm -rf upgauge-out
    - code=0; upgauge upgrade --auto-stubs --changed --to HEAD --out upgauge-out || code=$?
    # With 3 and no plan, Flux would change nothing.
    - if [ "$code" = 3 ] && [ ! -e upgauge-out/plan.json ]; then code=0; fi
    - exit "$code"
  after_script:
    # This is only for junit.xml. The job has its verdict already.
    - if [ -e upgauge-out/plan.json ]; then upgauge gate upgauge-out --out upgauge-out/gate || true; fi
  artifacts:
    when: always
    expose_as: upgauge
    paths: [upgauge-out/]
    reports:
      junit: upgauge-out/gate/junit.xml
