# The keys that choose the folds, shared by both protocols.
split: auto  # published folds if there are some; or stratified, grouped, scaffold, errica, file
folds: null  # how many to draw; null: 10. Any other number replaces the published folds.
repeats: 1
groups: null  # for split=grouped: a column of the data, or a file with a line for each graph
file: null  # for split=file: a JSON file, or a column or file of fold names or train/valid/test
