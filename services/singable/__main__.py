from singable.cli import main

main()
