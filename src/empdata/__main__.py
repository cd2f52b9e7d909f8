from empdata.cli import main

main()
