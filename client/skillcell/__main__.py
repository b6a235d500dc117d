from skillcell.cli.main import main

main()
