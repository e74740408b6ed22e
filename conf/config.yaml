defaults:
  - schema
  - dataset: motifs
  - arch: gin
  - method: gntk
  - protocol: nested
  - search: fixed
  - classifier: svm
  - backend: auto
  - recipe: default
  - trainer: default
  - tracking: sqlite
  - study: null
  - _self_
  - entry: null
  - experiment: null

seed: 0
subsample: null  # use only this many graphs, drawn by the seed
landmarks: null  # approximate a gntk, nngp or blend through this many graphs, nodes or pairs; null: exact
force: false  # redo jobs that are already finished
save_model: false  # refit the choice on all the data, and save it for gntk-bench predict
threads: null  # null: one for each core, shared among the jobs that a launcher runs at once

task:
  level: auto  # what an example is: a graph; or on one graph a node, an edge or a link
  kind: auto  # classification or regression
  metric: auto  # what selection goes by: accuracy, balanced_accuracy, roc_auc, average_precision, rmse or mae
  class_weight: null  # or balanced
  hidden_links: 0.15  # for level=link: the share that is taken out of the graph, to train on and test

cache:
  enabled: true
  folder: null  # null: the user's cache folder
  max_gb: 20  # beyond this, the kernels that were used longest ago are evicted; null: no limit

shard:  # to split a kernel among jobs: -m shard.count=4 shard.index=0,1,2,3
  index: 0
  count: 1

hydra:
  job:
    name: job
  run:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}
  sweep:
    dir: multirun/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}
  callbacks:
    start:
      _target_: gntk_bench.app.sweep.Start
  hydra_logging:
    root:
      level: WARNING
  job_logging:  # the console gets our lines alone; the job's log also gets the libraries'
    formatters:
      plain:
        format: "%(message)s"
    filters:
      ours:
        name: gntk_bench
    handlers:
      console:
        formatter: plain
        filters: [ours]
        stream: ext://sys.stderr
  help:
    template: |
      gntk-bench: a graph neural network against its infinite-width kernel.

        gntk-bench compare molecules.csv dataset.target=active
        gntk-bench experiment=quickstart
        gntk-bench dataset=imdb_binary arch=gin arch.blocks=1 method=gntk protocol=paper
        gntk-bench -m dataset=mutag,ptc arch=gin,gcn,jk method=gnn,gntk
        gntk-bench --config-dir mine arch=my_net dataset=file dataset.path=graphs.txt

      Other commands, each with its own --help:

        gntk-bench compare  score the main methods on your file, and say which to use
        gntk-bench ui       open the MLflow dashboard on the results
        gntk-bench report   write tables and figures of the finished runs, ready to publish
        gntk-bench check    show a twin's empirical NTK converging to its kernel
        gntk-bench inspect  show what is read from a data set, and what its kernel would cost
        gntk-bench predict  apply a saved model to new graphs
        gntk-bench sync     log the results that MLflow missed while it was down

      Choose with group=option:

      $APP_CONFIG_GROUPS
      Change any value with key=value:

      $CONFIG
      Hydra's own flags: gntk-bench --hydra-help
      Shell completion: eval "$$(gntk-bench -sc install=bash)"
