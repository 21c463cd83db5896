//! A value on its way to or from either database. A truth value is a number here, as it is to SQLite.

use std::borrow::Cow;
use std::error::Error;

use bytes::BytesMut;
use rusqlite::types::{Assign, ValueRef};
use serde::de::DeserializeOwned;
use tokio_postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};

use super::error::{SqlError, SqlResult};
use crate::base::{EmployeeName, InstanceId, WorkspaceId};

#[derive(Clone, Debug, PartialEq)]
pub enum Cell<'a> {
    Null,
    Number(i64),
    Text(Cow<'a, str>),
    Bytes(Cow<'a, [u8]>),
}

pub type Values<'a> = &'a [&'a dyn ToCell];

pub trait ToCell {
    fn to_cell(&self) -> Cell<'_>;
}

pub trait FromCell: Sized {
    /// `None` for a cell of another kind.
    fn from_cell(cell: Cell) -> Option<Self>;
}

/// What a column of text holds as JSON.
pub struct Json<T>(pub T);

pub enum SqlRow<'a> {
    File(&'a rusqlite::Row<'a>),
    Server(&'a tokio_postgres::Row),
}

macro_rules! values {
    ($($value:expr),* $(,)?) => { &[$(&$value as &dyn $crate::sql::ToCell),*] };
}
pub(crate) use values;

macro_rules! stored_as_text {
    ($($kind:ty),*) => {$(
        impl $crate::sql::ToCell for $kind {
            fn to_cell(&self) -> $crate::sql::Cell<'_> {
                $crate::sql::Cell::Text(self.to_string().into())
            }
        }

        impl $crate::sql::FromCell for $kind {
            fn from_cell(cell: $crate::sql::Cell) -> Option<Self> {
                cell.text()?.parse().ok()
            }
        }
    )*};
}
pub(crate) use stored_as_text;

stored_as_text!(WorkspaceId, InstanceId, EmployeeName);

impl Cell<'_> {
    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn into_owned(self) -> Cell<'static> {
        match self {
            Self::Null => Cell::Null,
            Self::Number(number) => Cell::Number(number),
            Self::Text(text) => Cell::Text(text.into_owned().into()),
            Self::Bytes(bytes) => Cell::Bytes(bytes.into_owned().into()),
        }
    }
}

impl SqlRow<'_> {
    pub fn get<T: FromCell>(&self, column: usize) -> SqlResult<T> {
        T::from_cell(self.cell(column)?).ok_or_else(|| unfit(column))
    }

    pub fn json<T: DeserializeOwned>(&self, column: usize) -> SqlResult<T> {
        self.get(column).map(|Json(value)| value)
    }

    pub fn width(&self) -> usize {
        match self {
            Self::File(row) => row.as_ref().column_count(),
            Self::Server(row) => row.len(),
        }
    }

    pub fn cell(&self, column: usize) -> SqlResult<Cell<'_>> {
        match self {
            Self::File(row) => match row.get_ref(column)? {
                ValueRef::Null => Ok(Cell::Null),
                ValueRef::Integer(number) => Ok(Cell::Number(number)),
                ValueRef::Blob(bytes) => Ok(Cell::Bytes(bytes.into())),
                other => other.as_str().map(|text| Cell::Text(text.into())).map_err(|_| unfit(column)),
            },
            Self::Server(row) => row.try_get(column).map_err(|_| unfit(column)),
        }
    }
}

fn unfit(column: usize) -> SqlError {
    SqlError::Unfit(format!("column {column} of a row holds a damaged value"))
}

macro_rules! to_cell {
    ($($kind:ty: $value:ident => $cell:expr),* $(,)?) => {$(
        impl ToCell for $kind {
            fn to_cell(&self) -> Cell<'_> {
                let $value = self;
                $cell
            }
        }
    )*};
}

to_cell! {
    i64: it => Cell::Number(*it),
    bool: it => Cell::Number((*it).into()),
    str: it => Cell::Text(it.into()),
    String: it => Cell::Text(it.into()),
    [u8]: it => Cell::Bytes(it.into()),
    Vec<u8>: it => Cell::Bytes(it.into()),
    serde_json::Value: it => Cell::Text(it.to_string().into()),
    Cell<'_>: it => it.clone(),
}

impl<T: ToCell + ?Sized> ToCell for &T {
    fn to_cell(&self) -> Cell<'_> {
        (**self).to_cell()
    }
}

impl<T: ToCell> ToCell for Option<T> {
    fn to_cell(&self) -> Cell<'_> {
        self.as_ref().map_or(Cell::Null, T::to_cell)
    }
}

impl FromCell for i64 {
    fn from_cell(cell: Cell) -> Option<Self> {
        if let Cell::Number(number) = cell { Some(number) } else { None }
    }
}

impl FromCell for bool {
    fn from_cell(cell: Cell) -> Option<Self> {
        i64::from_cell(cell).map(|number| number != 0)
    }
}

impl FromCell for String {
    fn from_cell(cell: Cell) -> Option<Self> {
        cell.text().map(String::from)
    }
}

impl FromCell for Vec<u8> {
    fn from_cell(cell: Cell) -> Option<Self> {
        if let Cell::Bytes(bytes) = cell { Some(bytes.into_owned()) } else { None }
    }
}

impl<T: DeserializeOwned> FromCell for Json<T> {
    fn from_cell(cell: Cell) -> Option<Self> {
        serde_json::from_str(cell.text()?).ok().map(Self)
    }
}

impl<T: FromCell> FromCell for Option<T> {
    fn from_cell(cell: Cell) -> Option<Self> {
        if cell == Cell::Null { Some(None) } else { T::from_cell(cell).map(Some) }
    }
}

pub(super) fn for_sqlite(values: Values) -> impl rusqlite::Params {
    rusqlite::params_from_iter(values.iter().map(|value| value.to_cell()))
}

impl rusqlite::ToSql for Cell<'_> {
    fn to_sql(&self, slot: Assign) -> rusqlite::Result<()> {
        match self {
            Self::Null => rusqlite::ToSql::to_sql(&rusqlite::types::Null, slot),
            Self::Number(number) => rusqlite::ToSql::to_sql(number, slot),
            Self::Text(text) => rusqlite::ToSql::to_sql(&**text, slot),
            Self::Bytes(bytes) => rusqlite::ToSql::to_sql(&**bytes, slot),
        }
    }
}

impl ToSql for Cell<'_> {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn Error + Sync + Send>> {
        match self {
            Self::Null => Ok(IsNull::Yes),
            Self::Number(number) if *kind == Type::BOOL => (*number != 0).to_sql_checked(kind, out),
            Self::Number(number) if *kind == Type::INT4 => i32::try_from(*number)?.to_sql_checked(kind, out),
            Self::Number(number) => number.to_sql_checked(kind, out),
            Self::Text(text) => text.to_sql_checked(kind, out),
            Self::Bytes(bytes) => bytes.to_sql_checked(kind, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl<'a> FromSql<'a> for Cell<'a> {
    fn from_sql(kind: &Type, raw: &'a [u8]) -> Result<Self, Box<dyn Error + Sync + Send>> {
        Ok(match *kind {
            Type::BOOL => Self::Number(bool::from_sql(kind, raw)?.into()),
            Type::INT4 => Self::Number(i32::from_sql(kind, raw)?.into()),
            Type::INT8 => Self::Number(i64::from_sql(kind, raw)?),
            Type::TEXT => Self::Text(str::from_utf8(raw)?.into()),
            _ => Self::Bytes(raw.into()),
        })
    }

    fn from_sql_null(_: &Type) -> Result<Self, Box<dyn Error + Sync + Send>> {
        Ok(Self::Null)
    }

    fn accepts(kind: &Type) -> bool {
        [Type::BOOL, Type::INT4, Type::INT8, Type::TEXT, Type::BYTEA].contains(kind)
    }
}
