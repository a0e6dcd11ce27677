from cxrcore.cli import main

main()
