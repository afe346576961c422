version: 2
updates:
  # hc-install and tofudl carry the makers' signing keys, so a new key arrives as an update of theirs.
  # If HashiCorp's has changed, a test of internal/store says where to put it.
  - package-ecosystem: gomod
    directory: /
    schedule:
      interval: weekly
    groups:
      modules:
        patterns: ["*"]
        exclude-patterns: [github.com/hashicorp/hc-install, github.com/opentofu/tofudl]
  - package-ecosystem: github-actions
    directory: /
    schedule:
      interval: weekly
    groups:
      actions:
        patterns: ["*"]
