from gntk_bench.app.cli import main

main()
