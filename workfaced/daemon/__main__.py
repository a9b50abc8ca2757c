from workfaced.daemon.entry import main

main()
