//! Closures that live on while other statements run, and own or borrow what is not `Copy`.

use super::{Generator, braces, types::Type, variable::Access};

/// A kind of variable for a closure to capture, as templates in which `@` is its name.
struct Captive {
    /// Declares what it borrows, which is then in `@a`.
    setup: &'static str,
    value: &'static str,
    /// A number in it, and what a closure may do to that.
    number: Option<(&'static str, Access)>,
    /// Expressions that leave it usable, and ones that use it up.
    uses: &'static [&'static str],
    last_uses: &'static [&'static str],
    /// Gives it a value again after a closure has taken it.
    renewal: &'static str,
    /// What may be done meanwhile to a field that the closure leaves alone.
    beside: &'static str,
}

const TOKEN: Captive = Captive {
    setup: "",
    value: "Token($h)",
    number: Some(("@.0", Access::Write)),
    uses: &["@.put($h)", "{ @ = Token($h); @.0 }", "(|| @.put($h))()", "@.clone().spend()"],
    last_uses: &["@.spend()", "{ let @m = @; @m.0 }", "(move || @.spend())()"],
    renewal: "@ = Token($h);",
    beside: "",
};

const CAPTIVES: &[Captive] = &[
    TOKEN,
    Captive {
        value: "(Token($h), 0u8)",
        number: Some(("@.0.0", Access::Write)),
        uses: &["@.0.put($h)", "{ let (ref mut @m, _) = @; @m.put($h) }"],
        last_uses: &["@.0.spend()", "{ let (@m, _) = @; @m.0 }", "{ let @m; (@m, _) = @; @m.0 }"],
        renewal: "@.0 = Token($h);",
        beside: "@.1 += 1; @.1.trace(&mut trace);",
        ..TOKEN
    },
    Captive {
        value: "Pair { left: Token($h), right: 0u8 }",
        number: Some(("@.left.0", Access::Write)),
        uses: &["@.left.put($h)", "std::mem::replace(&mut @.left, Token($h)).0"],
        last_uses: &[
            "(Pair { right: 1, ..@ }).left.0",
            "match @ { Pair { left: @m, .. } => @m.0 }",
        ],
        renewal: "@.left = Token($h);",
        beside: "@.right += 1; @.right.trace(&mut trace);",
        ..TOKEN
    },
    Captive {
        value: "Some(Token($h))",
        number: None,
        uses: &[
            "@.replace(Token($h)).map(Token::spend)",
            "match @ { Some(ref mut @m) => @m.put($h), None => $h }",
        ],
        last_uses: &["@.map(Token::spend)", "if let Some(@m) = @ { @m.0 } else { $h }"],
        renewal: "@ = Some(Token($h));",
        ..TOKEN
    },
    Captive {
        value: "[Token($h), Token($x)]",
        number: Some(("@[1].0", Access::Write)),
        uses: &["@[trace.0 as usize % 2].put($h)", "{ @.swap(0, 1); @[0].0 }"],
        last_uses: &["{ let [_, @m] = @; @m.0 }", "@.map(Token::spend)"],
        renewal: "@ = [Token($x), Token($h)];",
        ..TOKEN
    },
    Captive {
        setup: "let mut @a = ($x, $x, $h); let (@f, mut @s, @o) = (&mut @a.0, &mut @a.1, &mut @a.2);",
        value: "@f",
        number: Some(("(*@)", Access::Write)),
        uses: &["{ std::mem::swap(&mut @, &mut @s); @.exchange($h) }", "std::mem::replace(@, $h)"],
        last_uses: &["{ let @m = @; @m.exchange($h) }", "std::convert::identity(@).exchange($h)"],
        renewal: "@ = @o;",
        ..TOKEN
    },
    Captive {
        setup: "let @a = ($x, $h);",
        value: "&@a.0",
        number: Some(("(*@)", Access::Read)),
        uses: &["*@"],
        last_uses: &["*@"],
        renewal: "@ = &@a.1;",
        ..TOKEN
    },
    Captive {
        value: "delay($h)",
        number: None,
        uses: &["@($h)", "twice($h, &mut @)"],
        last_uses: &["twice($h, @)", "{ let mut @m = @; @m($h) }"],
        renewal: "@ = delay($h);",
        ..TOKEN
    },
    Captive {
        value: "postpone($h)",
        number: None,
        uses: &["{ @ = postpone($h); 1u8 }"],
        last_uses: &["@($h)"],
        renewal: "@ = postpone($h);",
        ..TOKEN
    },
];

/// One captured variable.
struct Capture {
    kind: &'static Captive,
    name: String,
    ty: Type,
    is_used_up: bool,
    moves: bool,
}

impl Capture {
    fn is_taken(&self) -> bool {
        self.is_used_up || self.moves
    }
}

impl Generator {
    pub fn lasting_closure(&mut self, depth: u32) -> String {
        self.operations += 8;
        let kind = &CAPTIVES[self.rng.usize(..CAPTIVES.len())];
        let (name, ty) = (self.name("t"), self.integer());
        let (is_used_up, moves) = (!self.one_in(3), self.one_in(4));
        let capture = Capture { kind, name, ty, is_used_up, moves };
        let setup = self.about(&capture, kind.setup);
        let declaration = self.about(&capture, &format!("let mut @ = {};", kind.value));
        // An exit would pass over the calls, or have to leave a closure.
        let labels = std::mem::take(&mut self.labels);
        let mut lines = match self.rng.u8(..6) {
            0 | 1 if capture.is_taken() && setup.is_empty() => {
                self.kept_from_loop(&capture, declaration, depth)
            }
            2 | 3 => {
                let outer = self.result.take();
                let (mut inner, is_usable) = self.made_and_called(&capture, depth);
                inner.push("0".into());
                self.result = outer;
                let call = format!("call_once(|| -> u64 {}).trace(&mut trace);", braces(&inner));
                let after = self.afterwards(&capture, is_usable && !capture.is_taken());
                vec![setup, declaration, call, after]
            }
            _ => {
                let (inner, is_usable) = self.made_and_called(&capture, depth);
                [vec![setup, declaration], inner, vec![self.afterwards(&capture, is_usable)]]
                    .concat()
            }
        };
        self.labels = labels;
        if !kind.setup.is_empty() {
            lines.push(self.about(&capture, "@a.trace(&mut trace);"));
        }
        lines.retain(|line| !line.is_empty());
        braces(&lines)
    }

    fn about(&mut self, capture: &Capture, template: &str) -> String {
        self.fill(&template.replace('@', &capture.name), &capture.ty, 0)
    }

    fn traced_use(&mut self, capture: &Capture, uses: &[&str]) -> String {
        let template = self.pick(uses);
        self.about(capture, &format!("({template}).trace(&mut trace);"))
    }

    fn afterwards(&mut self, capture: &Capture, is_usable: bool) -> String {
        match is_usable && !self.one_in(3) {
            true => self.traced_use(capture, capture.kind.last_uses),
            false => String::new(),
        }
    }

    /// Shares the variables out between a closure and the code that runs while it lives.
    fn shares(&mut self, moves: bool, may_change: bool) -> Vec<(Access, Access)> {
        let choices = [
            (Access::Read, Access::Read),
            (Access::Nothing, Access::Write),
            (Access::Write, Access::Nothing),
        ];
        let numbers = 0..self.variables.len();
        let share = |number: usize| match moves {
            true if self.variables[number].is_part_of_more() => (Access::Nothing, Access::Write),
            true => (Access::Write, Access::Write),
            false => choices[self.rng.usize(..if may_change { 3 } else { 2 })],
        };
        numbers.map(share).collect()
    }

    /// A closure from one trace to the next.
    fn capturing(&mut self, capture: &Capture, shares: &[(Access, Access)], depth: u32) -> String {
        let (outer, start) = (self.result.take(), self.name("v"));
        let body = |this: &mut Self| {
            let mut lines = vec![format!("let mut trace = Trace({start});")];
            let first = this.variables.len();
            if let Some((path, access)) = capture.kind.number {
                this.declare(path.replace('@', &capture.name), &capture.ty, access);
            }
            if !this.one_in(3) {
                lines.push(this.block(None, first, depth.min(1)));
            }
            for _ in 0..this.rng.u8(u8::from(!capture.is_used_up)..3) {
                lines.push(this.traced_use(capture, capture.kind.uses));
            }
            if capture.is_used_up {
                lines.push(this.traced_use(capture, capture.kind.last_uses));
            }
            lines.push("trace.0".into());
            braces(&lines)
        };
        let body = self.limited(|number, _| shares[number].0, |this| this.scoped(body));
        self.result = outer;
        format!("{}|{start}: u64| -> u64 {body}", if capture.moves { "move " } else { "" })
    }

    fn meanwhile(&mut self, shares: &[(Access, Access)]) -> String {
        match self.rng.bool() {
            true => self.limited(
                |number, _| shares[number].1,
                |this| this.scoped(|this| this.statement(0)),
            ),
            false => String::new(),
        }
    }

    /// Also says whether the variable has a value in the end.
    fn made_and_called(&mut self, capture: &Capture, depth: u32) -> (Vec<String>, bool) {
        let shares = self.shares(capture.moves, true);
        let closure = self.capturing(capture, &shares, depth);
        let mut lines = vec![format!("let mut {}c = {closure};", capture.name)];
        lines.extend([self.meanwhile(&shares), self.about(capture, capture.kind.beside)]);
        let renewal = self.about(capture, capture.kind.renewal);
        let (is_renewed, is_sure) = (self.rng.u8(..4) > 0, !self.one_in(3));
        let renewal = match (is_renewed, is_sure) {
            (false, _) => String::new(),
            (true, true) => renewal,
            (true, false) => format!("if trace.0 % 2 == 0 {{ {renewal} }}"),
        };
        let calls: &[_] = match capture.is_used_up {
            true => &["@c(trace.0)", "Some(trace.0).map(@c)", "(|| @c(7))()"],
            false => &["(@c(trace.0), @c(1))", "twice(trace.0, @c)", "twice(1, |@m| @c(@m))"],
        };
        let call = self.traced_use(capture, calls);
        lines.extend(if capture.is_taken() { [renewal, call] } else { [call, renewal] });
        lines.retain(|line| !line.is_empty());
        (lines, !capture.is_taken() || is_renewed && is_sure)
    }

    fn kept_from_loop(
        &mut self,
        capture: &Capture,
        declaration: String,
        depth: u32,
    ) -> Vec<String> {
        let shares = self.shares(capture.moves, false);
        let (name, closure) = (&capture.name, self.capturing(capture, &shares, depth));
        let call =
            self.about(capture, "if let Some(mut @c) = @k { @c(trace.0).trace(&mut trace); }");
        let mut round = vec![
            "x.d.u8.trace(&mut trace);".to_owned(),
            format!("if trace.0 % 3 > 0 {{ let {name}k = {name}k.replace({closure}); {call} }}"),
            self.meanwhile(&shares),
        ];
        let mut lines = vec![format!("let mut {name}k = None;")];
        if self.rng.bool() {
            round.insert(1, declaration);
        } else {
            lines.push(declaration);
            round.push(self.about(capture, capture.kind.renewal));
        }
        lines.extend([format!("for _ in 0..3 {}", braces(&round)), call]);
        lines
    }
}
