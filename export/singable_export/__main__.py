from singable_export.cli import main

main()
