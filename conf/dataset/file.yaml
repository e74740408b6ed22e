defaults:
  - /reading@_here_
  - _self_

_target_: gntk_bench.data.dataset.FileSource
path: ???
