from ligate.cli import main

main()
