from taiyaku.cli.main import main

main()
