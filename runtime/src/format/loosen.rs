//! Makes a layout take values that its sample did not have.

use weir_ir::layout::{Layout, Piece};
use weir_ir::{Field, Kind, Reading};

/// Lets each text be of any length.
pub fn any_length(mut layout: Layout) -> Layout {
    visit(&mut layout.pieces, &|piece| {
        if let Piece::Text(text) = piece {
            text.len = None;
        }
    });
    layout
}

/// Lets each number be whole or not. This is only for formats in which any value may be either.
pub fn any_number(mut layout: Layout, fields: &[Field]) -> Layout {
    visit(&mut layout.pieces, &|piece| {
        if let Piece::Number {
            slot: Some(slot),
            kinds,
        } = piece
            && let Field::Value { reading, .. } = fields[*slot]
        {
            let fraction = match reading {
                Reading::Exact => Kind::Decimal,
                _ => Kind::Double,
            };
            *kinds = *kinds | Kind::Integer | fraction;
        }
    });
    layout
}

fn visit(pieces: &mut [Piece], change: &impl Fn(&mut Piece)) {
    for piece in pieces {
        match piece {
            Piece::Span { pieces, .. } | Piece::Repeat { item: pieces, .. } => {
                visit(pieces, change)
            }
            Piece::Choice(arms) => {
                for arm in arms {
                    visit(&mut arm.guard, change);
                    visit(&mut arm.then, change);
                }
            }
            piece => change(piece),
        }
    }
}
