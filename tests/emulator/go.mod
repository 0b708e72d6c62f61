module joist/tests/emulator

go 1.26
