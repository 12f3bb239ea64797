from jobads.cli.app import main

main()
