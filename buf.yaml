version: v2
modules:
  - path: proto
lint:
  use:
    - STANDARD
    - COMMENT_SERVICE
    - COMMENT_RPC
breaking:
  use:
    - FILE
  except:
    # The first release named no Go package, so its Go users name their own, and that still wins.
    - FILE_SAME_GO_PACKAGE
