from workfaced.daemon.main import main

main()
