.PHONY: demo test install document lint check asan tsan clean

demo: install
	Rscript tools/demo.R

test:
	Rscript tools/dependencies.R test
	R CMD INSTALL .
	cd tests && NOT_CRAN=true Rscript testthat.R

install:
	Rscript tools/dependencies.R
	R CMD INSTALL .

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
