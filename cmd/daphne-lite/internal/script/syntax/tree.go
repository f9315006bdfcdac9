package syntax

// An Expr is one of the expression types below.
type Expr interface{ Position() Pos }

// A Stmt is one of the statement types below.
type Stmt interface{ Position() Pos }

// Position returns p, so that a node which embeds a Pos has one.
func (p Pos) Position() Pos { return p }

// A Literal is a number, a truth value or a string.
type Literal struct {
	Pos
	Type string // "si64", "ui64", "f32", "f64", "bool" or "str"
	Bits uint64 // of an integer, or of a float as a float64
	Text string
}

// A Name is a variable, perhaps with the prefix of an import.
type Name struct {
	Pos
	Name string
}

// An Argument is $Name.
type Argument struct {
	Pos
	Name string
}

// An Operation is a unary or binary operator, or "?:". Unary ones are "u-" and "u+".
type Operation struct {
	Pos
	Op   string
	Args []Expr
}

// A Call is Name(Args). Keywords has an entry for each argument, empty if it is positional.
type Call struct {
	Pos
	Name     string
	Hinted   bool
	Args     []Expr
	Keywords []string
}

// A TypeName is a kind, a value type or both. What is not given is empty.
type TypeName struct{ Kind, Value string }

// A Cast is as.Type(Arg).
type Cast struct {
	Pos
	Type TypeName
	Arg  Expr
}

// A Matrix is [Cells](Rows, Cols). Either size, or both, may be nil.
type Matrix struct {
	Pos
	Cells      []Expr
	Rows, Cols Expr
}

// A Frame is {Labels[0]: Columns[0], ...}. One that is written by rows has a *Matrix for each column.
type Frame struct {
	Pos
	Labels, Columns []Expr
}

// A Part is one side of an index: nothing, Low, or Low:High with either nil.
type Part struct {
	Low, High Expr
	Range     bool
}

// An Index is X[rows, cols] or, if Filter is set, X[[rows, cols]].
type Index struct {
	Pos
	X      Expr
	Parts  [2]Part
	Filter bool
}

// An Assign is Targets = Value, where each target is a *Name or an *Index of
// one. With no targets, it is an expression statement.
type Assign struct {
	Pos
	Targets []Expr
	Value   Expr
}

// A Compound is { Body }.
type Compound struct {
	Pos
	Body []Stmt
}

// An If has a nil Else if there is none.
type If struct {
	Pos
	Cond       Expr
	Then, Else Stmt
}

// A While is a do-while loop if BodyFirst is set.
type While struct {
	Pos
	Cond      Expr
	Body      Stmt
	BodyFirst bool
}

// A For has a nil Step if there is none.
type For struct {
	Pos
	Name           string
	From, To, Step Expr
	Body           Stmt
}

// A Return has any number of values.
type Return struct {
	Pos
	Values []Expr
}

// A Param is a parameter of a function. Its type is empty if it takes anything.
type Param struct {
	Name string
	Type TypeName
}

// A Def defines a function. Results is nil if they are not declared.
type Def struct {
	Pos
	Name    string
	Params  []Param
	Results []TypeName
	Body    *Compound
	Depth   int // of its deepest nesting
}

// An Import has an empty Alias if there is none.
type Import struct {
	Pos
	Path, Alias string
}
