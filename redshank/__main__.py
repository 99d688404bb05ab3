from redshank.cli import main

main()
