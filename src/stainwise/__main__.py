from stainwise.cli import main

main()
