.PHONY: demo test install document lint check asan tsan clean

demo: install
	Rscript tools/demo.R

# FILTER is a pattern for the names of test files, as in `make test FILTER=kde`.
test:
	Rscript tools/dependencies.R test
	+R CMD INSTALL .
	cd tests && NOT_CRAN=true Rscript -e 'testthat::test_check("discern", filter = "$(FILTER)")'

install:
	Rscript tools/dependencies.R
	+R CMD INSTALL .

document:
	Rscript tools/makevars.R
	Rscript -e 'Rcpp::compileAttributes(); roxygen2::roxygenise()'

lint:
	bash tools/lint.sh

check:
	bash tools/check.sh

asan:
	bash tools/sanitize.sh address

tsan:
	bash tools/sanitize.sh thread

clean:
	rm -f src/*.o src/*/*.o src/*.so src/*.dll demo.png
