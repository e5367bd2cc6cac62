version: v2
clean: true
plugins:
  - local: protoc-gen-es
    out: libs/protocol/src/generated
    opt: [target=ts, import_extension=js, json_types=true]
