package syntax

// expr = binary {"?" expr ":" binary}
func (p *parser) expr() Expr {
	defer p.restore(p.depth)
	p.descend()
	x := p.binary(1)
	for p.at("?") {
		p.descend()
		pos := p.advance().Pos
		yes := p.expr()
		p.expect(":")
		x = &Operation{pos, "?:", []Expr{x, yes, p.binary(1)}}
	}
	return x
}

// precedence returns how tightly the token binds, or 0 if it is no binary operator.
func (p *parser) precedence() int {
	for i, level := range [...][]string{{"||"}, {"&&"}, {"==", "!=", "<", "<=", ">", ">="}, {"+", "-"}, {"*", "/"}, {"%"}, {"^"}, {"@"}} {
		if p.at(level...) {
			return i + 1
		}
	}
	return 0
}

// binary = unary {operator ["::" name] unary}, with every operator to the left
func (p *parser) binary(least int) Expr {
	defer p.restore(p.depth)
	x := p.unary()
	for level := p.precedence(); level >= least; level = p.precedence() {
		p.descend()
		hintable := p.at("+", "-", "*", "/")
		operator := p.advance()
		if hintable && p.accept("::") {
			p.name()
		}
		x = &Operation{operator.Pos, operator.text, []Expr{x, p.binary(level + 1)}}
	}
	return x
}

// unary = ("-" | "+") unary | primary {index}
func (p *parser) unary() Expr {
	defer p.restore(p.depth)
	if p.at("-", "+") {
		p.descend()
		sign := p.advance()
		return &Operation{sign.Pos, "u" + sign.text, []Expr{p.unary()}}
	}
	x := p.primary()
	for p.at("[") {
		p.descend()
		x = p.index(x)
	}
	return x
}

// optional returns an expression, or nil before one of the given tokens.
func (p *parser) optional(ends ...string) Expr {
	if p.at(ends...) {
		return nil
	}
	return p.expr()
}

// index = "[" part "," part "]" | "[[" [expr] "," [expr] "]]"
// part = [expr] [":" [expr]]
func (p *parser) index(x Expr) Expr {
	index := &Index{Pos: p.advance().Pos, X: x}
	// Only two brackets with nothing between them start a filter.
	index.Filter = p.token.Offset == index.Offset+1 && p.accept("[")
	for i, end := range [...]string{",", "]"} {
		part := &index.Parts[i]
		part.Low = p.optional(":", end)
		if !index.Filter && p.accept(":") {
			part.Range = true
			part.High = p.optional(end)
		}
		p.expect(end)
	}
	if index.Filter {
		p.expect("]")
	}
	return index
}

// primary = literal | "$" name | "(" expr ")" | "as" "." type "(" expr ")" | matrix | frame | name | call
func (p *parser) primary() Expr {
	pos := p.token.Pos
	switch {
	case p.token.kind == literalToken:
		return new(p.advance().literal)
	case p.token.kind == nameToken:
		return p.named(pos)
	case p.accept("$"):
		return &Argument{pos, p.name()}
	case p.at("("):
		return p.condition()
	case p.accept("as"):
		p.expect(".")
		return &Cast{pos, p.typeName(), p.condition()}
	case p.accept("["):
		return p.matrix(pos)
	case p.accept("{"):
		return p.frame(pos)
	}
	p.unexpected("an expression")
	return nil
}

// matrix = "[" expr {"," expr} "]" ["(" [expr] "," [expr] ")"]
func (p *parser) matrix(pos Pos) Expr {
	if p.at("]") {
		Fail(Parsing, pos, "a matrix literal needs an element; fill(0.0, 0, 0) makes an empty matrix")
	}
	m := &Matrix{Pos: pos, Cells: list(p, p.expr)}
	p.expect("]")
	if p.accept("(") {
		m.Rows = p.optional(",")
		p.expect(",")
		m.Cols = p.optional(")")
		p.expect(")")
	}
	return m
}

// frame = "{" expr ":" expr {"," expr ":" expr} "}" | "{" row "," row {"," row} "}"
func (p *parser) frame(pos Pos) Expr {
	f := &Frame{Pos: pos}
	if p.at("[") {
		p.frameRows(f)
	} else {
		f.Columns = list(p, func() Expr {
			f.Labels = append(f.Labels, p.expr())
			p.expect(":")
			return p.expr()
		})
	}
	p.expect("}")
	return f
}

// frameRows reads a row of labels and the rows of cells, and sorts the cells into columns.
func (p *parser) frameRows(f *Frame) {
	f.Labels = p.row()
	if p.at("}") {
		Fail(Parsing, f.Pos, "a frame literal needs a row of cells after its labels")
	}
	p.expect(",")
	rows := list(p, func() []Expr {
		pos := p.token.Pos
		row := p.row()
		if len(row) != len(f.Labels) {
			Fail(Parsing, pos, "this row of the frame needs a cell for each label: %d, not %d", len(f.Labels), len(row))
		}
		return row
	})
	for j, first := range rows[0] {
		column := &Matrix{Pos: first.Position()}
		for _, row := range rows {
			column.Cells = append(column.Cells, row[j])
		}
		f.Columns = append(f.Columns, column)
	}
}

// row = "[" expr {"," expr} "]"
func (p *parser) row() []Expr {
	p.expect("[")
	cells := list(p, p.expr)
	p.expect("]")
	return cells
}

// call = name {"." name} ["::" name] "(" {[name "="] expr} ")"
func (p *parser) named(pos Pos) Expr {
	name := p.name()
	for p.accept(".") {
		name += "." + p.name()
	}
	if !p.at("(", "::") {
		return &Name{pos, name}
	}
	call := &Call{Pos: pos, Name: name, Hinted: p.accept("::")}
	if call.Hinted {
		p.name()
	}
	p.enclosed(func() {
		arg := p.expr()
		keyword := ""
		if name, ok := arg.(*Name); ok && p.accept("=") {
			keyword = name.Name
			arg = p.expr()
		} else if n := len(call.Keywords); n > 0 && call.Keywords[n-1] != "" {
			Fail(Parsing, arg.Position(), "a positional argument cannot follow a keyword argument")
		}
		call.Args = append(call.Args, arg)
		call.Keywords = append(call.Keywords, keyword)
	})
	return call
}
