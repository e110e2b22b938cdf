from labproof.cli import main

main(prog_name="labproof")
