package interp

import (
	"strings"

	"github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/check"
	"github.com/daphne-lite/daphne-lite/kernels"
	"github.com/daphne-lite/daphne-lite/kernels/op"
)

type builtinRow struct {
	names, signature string
	rule             rule
	run              func(*call) value
}

// builtins returns the table of every function and operator.
func builtins() map[string]check.Builtin {
	table := map[string]check.Builtin{}
	add := func(names, signature string, rule rule, run func(*call) value) *builtin {
		b := &builtin{signature: signature, rule: rule, run: run}
		for name := range strings.FieldsSeq(names) {
			table[name] = b
		}
		return b
	}
	addElementwise(add)
	for _, b := range table {
		b.(*builtin).fuses, b.(*builtin).takesBare = true, true
	}

	var (
		same    = aMatrix(first)
		floats  = aMatrix(floating(first))
		aSize   = aScalar(always(check.Size))
		aNumber = func(t check.ValueType) rule { return gives(aScalar(always(t))) }
		nothing = gives()
		files   fileTypes
	)
	const (
		bounds = "row:x end:n column:x end:n "
		pool   = "N:n C:n H:n W:n poolH:n poolW:n strideH:n strideW:n padH:n padW:n"
		back   = "strideH:n strideW:n padH:n padW:n N:n C:n H:n W:n numFilters:n filterC:n fH:n fW:n"
	)
	for _, row := range []builtinRow{
		{"u+", "operand:x", gives(broadcast(first)), func(c *call) value { return c.args[0].retain() }},
		{"?:", "condition:x choice:* choice:*", choiceRule, choose},
		{"@", "lhs:m rhs:m", gives(aMatrix(promoted)), binary(kernels.MatMul)},

		{"atan2", "y:x x:x", gives(broadcast(floating(promoted))), broadcasting(elementwise(op.Atan2))},
		{"isNan", "arg:X", gives(broadcast(coded)), isNaN},

		{"lower", "arg:X", textRule, mapText(lower)},
		{"upper", "arg:X", textRule, mapText(upper)},
		{"concat", "lhs:X rhs:X", textRule, func(c *call) value { return c.onText(op.Add) }},

		{"sum", aggregateSignature, aggregateRule(first), aggregate(sum)},
		{"aggMin", aggregateSignature, aggregateRule(first), extreme(op.MinNumber, op.MinLeft)},
		{"aggMax", aggregateSignature, aggregateRule(first), extreme(op.MaxNumber, op.MaxLeft)},
		{"mean", aggregateSignature, aggregateRule(floating(first)), aggregate(kernels.Mean)},
		{"var", aggregateSignature, aggregateRule(floating(first)), aggregate(kernels.Variance)},
		{"stddev", aggregateSignature, aggregateRule(floating(first)), aggregate(kernels.StdDev)},
		{"prod", "arg:m axis:n?", aggregateRule(first), aggregate(product)},
		{"logSumExp", "arg:m axis:n?", aggregateRule(floating(first)), aggregate(kernels.LogSumExp)},
		{"idxMin", "arg:m axis:n", aggregateRule(always(check.Size)), position(op.MinLeft)},
		{"idxMax", "arg:m axis:n", aggregateRule(always(check.Size)), position(op.MaxLeft)},
		{"cumSum", "arg:m", gives(same), scan(op.Add)},
		{"cumProd", "arg:m", gives(same), scan(op.Mul)},
		{"cumMin", "arg:m", gives(same), scan(op.MinNumber)},
		{"cumMax", "arg:m", gives(same), scan(op.MaxNumber)},

		{"sort", "arg:m axis:n ascending:n?", sortRule, sortCells},
		{"order", "arg:M keys:n...", orderRule, order},
		{"recode", "arg:A orderPreserving:n", gives(aMatrix(always(check.SI64)), aMatrix(first)), recode},
		{"topK", "arg:m k:n axis:n largest:n?", topKRule, topK},
		{"median", "arg:m axis:n?", aggregateRule(floating(first)), aggregate(median)},
		{"quantile", "arg:m q:n axis:n?", quantileRule, quantile},

		{"ctable", "lhs:m rhs:m weight:x? resNumRows:n? resNumCols:n?", tableRule, contingency},
		{"addToRows", "arg:m positions:x rows:x", addToRowsRule, addToRows},
		{"oneHot", "arg:M info:m", gives(aMatrix(func(args []check.Type) check.ValueType { return coded(args[:1]) })), oneHot},

		{"fill", "value:N numRows:n numCols:n", gives(same), fill},
		{"seq", "from:n to:n inc:n?", gives(aMatrix(promoted)), seq},
		{"nrow", "arg:M", gives(aSize), func(c *call) value { return sizeValue(c.shape(0).Rows) }},
		{"ncol", "arg:M", gives(aSize), func(c *call) value { return sizeValue(c.shape(0).Cols) }},
		{"ncell", "arg:M", gives(aSize), func(c *call) value { return sizeValue(c.shape(0).Cells()) }},
		{"typeOf", "arg:*", aNumber(check.Str), showing(func(c *call) value { return textValue(heading(c.args[0])) })},
		{"sparsity", "arg:M", aNumber(check.F64), sparsity},
		{"reshape", "arg:M numRows:n numCols:n", gives(same), func(c *call) value { return c.give(kernels.Reshape(c.expr(0), c.size(1))) }},
		{"t transpose", "arg:M", gives(same), unary(kernels.Transpose)},
		{"storeAs", "arg:m format:s", gives(same), storeAs},
		{"reverse", "arg:M", gives(same), unary(kernels.Reverse)},
		{"cbind", "lhs:M rhs:M", gives(aMatrix(promoted)), bind(op.PerRow)},
		{"rbind", "lhs:M rhs:M", gives(aMatrix(promoted)), bind(op.PerCol)},
		{"diagMatrix", "arg:M", gives(same), unary(kernels.DiagonalMatrix)},
		{"diagVector", "arg:M", gives(same), unary(kernels.Diagonal)},
		{"upperTri", "arg:M diag:n values:n", gives(same), triangle(op.Lt, op.Le)},
		{"lowerTri", "arg:M diag:n values:n", gives(same), triangle(op.Gt, op.Ge)},

		{"createFrame", "column:X...", newFrameRule, newFrame},
		{"setColLabels", "arg:f labels:s...", gives(aFrame), setLabels},
		{"setColLabelsPrefix", "arg:f prefix:s", gives(aFrame), setPrefix},

		{"syrk", "arg:m", gives(same), unary(func(x *kernels.Expr) *kernels.Expr { return kernels.MatMul(kernels.Transpose(x), x) })},
		{"blockMatMul", "lhs:m rhs:m down:n across:n transposeLhs:n? transposeRhs:n?", gives(aMatrix(among(0, 2))), blockMatMul},
		{"gemv", "lhs:m rhs:m", gives(aMatrix(promoted)), gemv},
		{"solveTriangular", "lhs:m rhs:m lower:n", gives(aMatrix(floating(among(0, 2)))), solveTriangular},
		{"lstsq", "lhs:m rhs:m", gives(aMatrix(floating(promoted))), leastSquares},
		{"det", "arg:m", aNumber(check.F64), determinant},
		{"logDet", "arg:m", aNumber(check.F64), logDeterminant},
		{"cond", "arg:m", aNumber(check.F64), condition},
		{"lu", "arg:m", gives(floats, floats, aMatrix(always(check.SI64))), lu},
		{"cholesky", "arg:m", gives(floats), factorising(kernels.Cholesky)},
		{"qr", "arg:m", gives(floats, floats), qr},
		{"svd", "arg:m", gives(floats, floats, floats), svd},
		{"singularValues", "arg:m", gives(floats), factorising(kernels.SingularValues)},
		{"eigen", "arg:m", gives(floats, floats), eigen},
		{"eigenvalues", "arg:m", gives(floats), factorising(kernels.EigenvaluesSym)},
		{"isSymmetric", "arg:M", aNumber(check.Bool), func(c *call) value { return c.give(kernels.IsSymmetric(c.expr(0))) }},
		{"replace", "arg:M pattern:N replacement:N", gives(aMatrix(promoted)), replace},
		{"bin", "arg:m numBins:n min:n? max:n?", binRule, bin},
		{"quantize", "arg:m min:n max:n", gives(aMatrix(always(check.UI8))), quantize},

		{"relu", "arg:m", gives(same), unary(relu)},
		{"softmax", "arg:m", gives(floats), unary(kernels.Softmax)},
		{"biasAdd", "input:m bias:m", gives(aMatrix(promoted)), biasAdd},
		{"affine", "input:m weights:m bias:m", gives(aMatrix(promoted)), affine},
		{"conv2d", "X:m filter:m N:n C:n H:n W:n fH:n fW:n strideH:n strideW:n padH:n padW:n bias:m?", gives(same, aSize, aSize), convolve},
		{"conv2d_backward_data", "filter:m dOut:m " + back, gives(same), convolveBackData},
		{"conv2d_backward_filter", "X:m dOut:m " + back, gives(same), convolveBackFilter},
		{"max_pool2d", "X:m " + pool, gives(same, aSize, aSize), pooling(kernels.Window.MaxPool)},
		{"avg_pool2d", "X:m " + pool, gives(same, aSize, aSize), pooling(kernels.Window.MeanPool)},
		{"max_pool2d_backward", "X:m dOut:m " + pool, gives(same), poolingBack(kernels.Window.MaxPoolGradient)},
		{"avg_pool2d_backward", "X:m dOut:m " + pool, gives(same), poolingBack(kernels.Window.MeanPoolGradient)},
		{"batch_norm2d", "X:m gamma:m beta:m emaMean:m emaVar:m eps:n", gives(floats), batchNorm},
		{"batch_norm2d_backward", "mean:m invVar:m X:m dOut:m gamma:m eps:n", gives(floats, floats, floats), batchNormBack},
	} {
		add(row.names, row.signature, row.rule, row.run)
	}

	// These draw fresh seeds, warn, run the script's own code, change lists, or reach outside the script.
	for _, row := range []builtinRow{
		{"rand", "numRows:n numCols:n min:n max:n sparsity:n seed:n", gives(aMatrix(among(2, 4))), random},
		{"randUniform", "numRows:n numCols:n min:n max:n seed:n", gives(aMatrix(among(2, 4))), randUniform},
		{"randNormal", "numRows:n numCols:n mean:n sd:n seed:n", gives(aMatrix(floating(among(2, 4)))), randNormal},
		{"randPermutation", "size:n seed:n", gives(aMatrix(always(check.SI64))), randPermutation},
		{"sample", "range:n size:n withReplacement:n seed:n", gives(aMatrix(first)), sample},

		{"solve", "lhs:m rhs:m", gives(aMatrix(floating(promoted))), solve},
		{"inverse", "arg:m", gives(floats), inverse},
		{"map", "arg:A udf:*", mapRule, mapCells},

		{"createList", "elem:M...", listRule, createList},
		{"length", "list:l", gives(aSize), func(c *call) value { return sizeValue(len(c.args[0].ref.(*list).items)) }},
		{"append", "list:l elem:M", listRule, appendItem},
		{"remove", "list:l idx:n", gives(of(check.List, first), same), removeItem},
		{"getElementInList", "list:l idx:n", gives(same), getItem},
		{"replaceElementInList", "list:l idx:n elem:M", replaceItemRule, replaceItem},

		{"print", "arg:* newline:n? err:n?", nothing, showing(printValue)},
		{"readMatrix", readSignature, files.readRule, readMatrix},
		{"readFrame", readFrameSignature, gives(aFrame), readFrame},
		{"writeMatrix writeFrame write", "arg:A filename:s", files.writeRule, showing(writeMatrix)},
		{"stop", "message:s?", nothing, stop},
		{"now", "", aNumber(check.SI64), now},
		{"startProfiling stopProfiling", "region:*?", nothing, func(*call) value { return value{} }},
	} {
		add(row.names, row.signature, row.rule, row.run).acts = true
	}

	table["ctable"].(*builtin).skipped = "weight"
	table["readMatrix"].(*builtin).allowsGaps = true
	table["readFrame"].(*builtin).allowsGaps = true

	// The checker asks for these by name, for the syntax that is not an operator.
	table[check.CastName] = &builtin{signature: "operand:X", rule: castRule, run: castTo}
	table[check.ExpectName] = &builtin{signature: "value:*", rule: expectRule, run: castTo}
	table[check.WidenName] = &builtin{signature: "value:*", rule: widenRule, run: widen}
	table[check.MatrixName] = &builtin{signature: "rows:n columns:n element:X...", rule: literalRule, run: matrixLiteral}
	table[check.FrameName] = &builtin{signature: "part:*...", rule: frameLiteralRule, run: newFrame}
	table[check.IndexName] = &builtin{signature: bounds + "operand:M", rule: gives(aMatrix(among(4, 5))), run: index}
	table[check.FilterName] = &builtin{signature: "rows:m end:* columns:m end:* operand:M", rule: filterRule, run: filter}
	table[check.UpdateName] = &builtin{signature: bounds + "value:X target:M", rule: updateRule, run: update}

	for _, name := range []string{"?:", "sum", "mean", "aggMin", "aggMax", "fill", "relu", check.CastName, check.IndexName, check.UpdateName} {
		table[name].(*builtin).fuses = true
	}
	for _, name := range []string{"nrow", "ncol", "ncell", check.IndexName, check.UpdateName} {
		table[name].(*builtin).knowsEdits = true
	}
	const prompt = "seq rand sample order solve eigen ctable oneHot conv2d conv2d_backward_data conv2d_backward_filter " +
		"max_pool2d avg_pool2d max_pool2d_backward avg_pool2d_backward"
	for name := range strings.FieldsSeq(prompt) {
		b := table[name].(*builtin)
		b.run = promptly(b.run)
	}
	addFrameForms(table, &files)
	return table
}

// addFrameForms gives a second row to each builtin that takes frames as well as matrices.
func addFrameForms(table map[string]check.Builtin, files *fileTypes) {
	for name, form := range map[string]*builtin{
		"nrow":           {signature: "arg:f"},
		"ncol":           {signature: "arg:f"},
		"ncell":          {signature: "arg:f"},
		"cbind":          {signature: "lhs:* rhs:*", rule: bindFramesRule, run: cbindFrames},
		"rbind":          {signature: "lhs:* rhs:*", rule: bindFramesRule, run: rbindFrames},
		"order":          {signature: "arg:f keys:N...", rule: orderRule, run: orderFrame},
		"write":          {signature: "arg:f filename:s", rule: files.writeRule, run: showing(writeFrame), acts: true},
		check.CastName:   {signature: "operand:f", rule: castRule, run: castFrame},
		check.IndexName:  {signature: "row:x end:n column:X end:n operand:f", rule: gives(aFrame), run: indexFrame},
		check.FilterName: {signature: "rows:m end:* columns:m end:* operand:f", rule: filterRule, run: filterFrame},
		check.UpdateName: {signature: "part:*...", rule: updateFrameRule},
	} {
		forMatrices := table[name].(*builtin)
		if form.rule == nil {
			form.rule, form.run = forMatrices.rule, forMatrices.run
		}
		forMatrices.forFrames = form
	}
}

const aggregateSignature = "arg:m axisOrGroups:x? numGroups:*?"

// addElementwise adds the rows that are one operation of the kernels' table.
func addElementwise(add func(names, signature string, rule rule, run func(*call) value) *builtin) {
	for names, code := range map[string]op.Code{
		"u- minus": op.Neg, "abs": op.Abs, "sign": op.Sign, "round": op.Round, "floor": op.Floor, "ceil": op.Ceil,
		"exp": op.Exp, "ln": op.Ln, "sqrt": op.Sqrt, "sin": op.Sin, "cos": op.Cos, "tan": op.Tan,
		"asin": op.Asin, "acos": op.Acos, "atan": op.Atan, "sinh": op.Sinh, "cosh": op.Cosh, "tanh": op.Tanh,
		"erf": op.Erf, "log1p": op.Log1p, "expm1": op.Expm1, "sigmoid": op.Sigmoid,
	} {
		value := first
		if !code.Takes(op.Int64) {
			value = floating(first)
		}
		add(names, "arg:x", gives(broadcast(value)), elementwise(code)).direct = code
	}
	for _, row := range []struct {
		names, outer string
		code         op.Code
	}{
		{"+", "Add", op.Add}, {"-", "Sub", op.Sub}, {"*", "Mul", op.Mul}, {"/", "Div", op.Div},
		{"^ pow", "Pow", op.Pow}, {"% mod", "Mod", op.Mod}, {"log", "Log", 0},
		{"min", "Min", op.MinLeft}, {"max", "Max", op.MaxLeft}, {"&&", "And", op.And}, {"||", "Or", op.Or},
		{"==", "Eq", op.Eq}, {"!=", "Neq", op.Ne}, {"<", "Lt", op.Lt}, {"<=", "Le", op.Le}, {">", "Gt", op.Gt}, {">=", "Ge", op.Ge},
	} {
		signature := "lhs:x rhs:x"
		value := valueTyping(promoted)
		run := elementwise(row.code)
		direct := row.code
		switch row.code {
		case 0: // log is a quotient of two logarithms, and has no code
			value = floating(promoted)
			run = logarithm
		case op.And, op.Or:
			value = logical
			direct = 0
		case op.Add:
			signature = "lhs:X rhs:X"
		case op.Eq, op.Ne, op.Lt, op.Le, op.Gt, op.Ge:
			signature = "lhs:X rhs:X"
			value = coded
		}
		add(row.names, signature, gives(broadcast(value)), broadcasting(run)).direct = direct
		add("outer"+row.outer, strings.NewReplacer(":x", ":m", ":X", ":M").Replace(signature), gives(aMatrix(value)), outer(run))
	}
}

// unsupported returns the functions of DAPHNE that are left out, and their features.
func unsupported() map[string]string {
	table := map[string]string{}
	for feature, names := range map[string]string{
		"joins, grouping or set operations on frames": "cartesian groupSum intersect merge except " +
			"innerJoin semiJoin groupJoin fullOuterJoin leftOuterJoin antiJoin thetaJoin",
		"SQL":                         "sql registerView",
		"bridge to Python":            "receiveFromNumpy saveDaphneLibResult",
		"low-level file access":       "openFile openDevice openFileOnTarget readCsv close",
		"such kernel, nor has DAPHNE": "count outerXor outerConcat",
	} {
		for name := range strings.FieldsSeq(names) {
			table[name] = feature
		}
	}
	return table
}
