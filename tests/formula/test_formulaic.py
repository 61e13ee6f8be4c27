"""What the term algebra relies on in formulaic, so that an upgrade that changes it fails here."""

from formulaic.parser.types import ASTNode, Factor, Operator, OperatorResolver, OrderedSet, Term


class Resolver(OperatorResolver):
    @property
    def operators(self):
        def gathered(*sides):
            return OrderedSet(term for side in sides for term in side)

        return [Operator("+", arity=2, precedence=1, to_terms=gathered)]


def test_formulaic_has_the_terms_and_trees_that_we_build_on():
    a, b = Term([Factor("a")]), Term([Factor("b")])
    assert a * b == b * a == a * b * a
    assert hash(a * b) == hash(b * a)
    assert [factor.expr for factor in Term(map(Factor, "bab")).factors] == ["b", "a"]
    assert a * Term([]) == a

    # An operator takes any number of operands, whatever its arity, and their order is kept.
    [plus] = Resolver().operator_table["+"]
    assert list(ASTNode(plus, []).to_terms()) == []
    tree = ASTNode(plus, [Factor("b"), ASTNode(plus, [Factor("a")]), Factor("b")])
    assert list(tree.to_terms()) == [b, a]
