#!/usr/bin/env python3
"""Writes the samples beside this script. It needs reportlab, python-docx, openpyxl and Pillow."""

import datetime
from pathlib import Path

import docx
import openpyxl
from PIL import Image
from reportlab import rl_config
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import PageBreak, Paragraph, SimpleDocTemplate, Table

HERE = Path(__file__).parent
LONG = (
    "Every bicycle that leaves the Kirkhaven workshop is checked by a mechanic on the morning of the hire, "
    "and the brakes are replaced after 2,000 kilometres."
)
SECTIONS = {"Tourer": "The deposit is $40.", "Cargo": "The deposit is $120."}
ROWS = [["Extra", "Price"], ["Helmet", "$3"], ["Child Seat", "$8"]]


def pdf(name: str, password: str | None = None) -> None:
    styles = getSampleStyleSheet()
    parts = [Paragraph("Hire terms", styles["Title"]), Paragraph(LONG, styles["BodyText"]), PageBreak()]
    for heading, text in SECTIONS.items():
        parts += [Paragraph(heading, styles["Heading2"]), Paragraph(text, styles["BodyText"])]
    parts += [PageBreak(), Paragraph("Extras", styles["Heading2"]), Table(ROWS, colWidths=120)]
    SimpleDocTemplate(str(HERE / name), encrypt=password, invariant=True).build(parts)


def scan() -> None:
    page = Canvas(str(HERE / "scan.pdf"), invariant=True)
    page.drawImage(ImageReader(Image.new("L", (40, 40), 200)), 0, 0, 500, 700)
    page.save()


def word() -> None:
    document = docx.Document()
    document.add_heading("Hire terms", 0)
    document.add_paragraph(LONG).add_run(" Hire is free.").font.strike = True
    for heading, text in SECTIONS.items():
        document.add_heading(heading, 1)
        document.add_paragraph(text)
    document.add_heading("Extras", 1)
    table = document.add_table(len(ROWS), 2)
    for row, values in zip(table.rows, ROWS, strict=True):
        for cell, value in zip(row.cells, values, strict=True):
            cell.text = value
    document.save(str(HERE / "terms.docx"))


def workbook() -> None:
    book = openpyxl.Workbook()
    sheet = book.worksheets[0]
    sheet.title = "Extras"
    for row in [["Price list"], [], ["Extra", "Price", "Discount", "Since"]]:
        sheet.append(row)
    for row in [["Helmet", 3, 0.1, datetime.date(2024, 3, 1)], ["Child Seat", 8.1 - 0.1, 0.25, None]]:
        sheet.append(row)
        sheet.cell(sheet.max_row, 2).number_format = '"$"#,##0'
        sheet.cell(sheet.max_row, 3).number_format = "0%"
    hidden = book.create_sheet("Margins")
    hidden.append(["Helmet", 1])
    hidden.sheet_state = "hidden"
    book.save(HERE / "terms.xlsx")


if __name__ == "__main__":
    rl_config.useA85 = 0
    pdf("terms.pdf")
    pdf("encrypted.pdf", "a password")
    scan()
    word()
    workbook()
