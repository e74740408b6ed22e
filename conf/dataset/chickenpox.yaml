# Weekly cases in the counties of Hungary (Rozemberczki et al. 2021), already standardised.
_target_: gntk_bench.data.catalogue.ChickenpoxSource
lags: 4
horizon: 1
test_share: 0.8
