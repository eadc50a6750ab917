from aerodet.cli import main

main()
