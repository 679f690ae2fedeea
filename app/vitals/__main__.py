from vitals.main import main

main()
