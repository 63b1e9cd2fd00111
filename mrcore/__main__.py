"""`python -m mrcore` is the `mrcore` command."""

from mrcore._cli.main import main

raise SystemExit(main())
