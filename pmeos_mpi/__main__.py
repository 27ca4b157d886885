from pmeos_mpi.cli.main import main

main()
