from tellwhy.command import main

main()
