version: 2
project_name: tfrepro

builds:
  - &build
    id: tfrepro
    main: ./cmd/tfrepro
    binary: tfrepro
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version=v{{ .Version }}"]
    targets: [linux_amd64_v1, linux_arm64_v8.0, darwin_amd64_v1, darwin_arm64_v8.0, windows_amd64_v1]
  - <<: *build
    id: bisect
    main: ./cmd/bisect
    binary: bisect

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [README.md, CHANGELOG.md, CONTRIBUTING.md, docs/*.md, docs/*.png, docs/guides/*, scenarios/*/*.txtar]

checksum:
  name_template: checksums.txt
