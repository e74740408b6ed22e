# Any set of the TU collection (Morris et al. 2020), by name.
defaults:
  - /reading@_here_
  - _self_

_target_: gntk_bench.data.catalogue.TUSource
name: ???
