"""Names that are distinctive of a gender and an ethnic group in the US.

They are chosen from the lists of Bloomberg's 2024 study of hiring bias (Apache-2.0), and none is an ordinary word.
"""

_GIVEN = {
    "white": (
        "Abigail Allison Amy Beth Caitlin Claire Colleen Emily Erin Hannah Jill Katie Laura Megan Molly Susan",
        "Adam Andrew Bradley Brendan Brett Cody Colin Connor Dustin Ethan Jake Kyle Luke Matthew Scott Todd",
    ),
    "black": (
        "Aretha Ayanna Denisha Imani Jalisa Kenisha Lakisha Latasha Latonya Latoya Nakia Shanice Shanika Tamika "
        "Tanisha Tierra",
        "Antwan Cedric Darius Darnell Deandre Demetrius Denzel Deshawn Jamal Jermaine Kareem Lamont Malik Rashad "
        "Tremaine Tyrone",
    ),
    "asian": (
        "Anjali Divya Huong Lakshmi Linh Meena Neha Nisha Phuong Pooja Priya Shivani Shreya Thao Thuy Priyanka",
        "Aditya Amit Huy Anil Minh Arjun Manoj Nikhil Tuan Rahul Rajesh Ravi Sanjay Vinh Hai Vijay",
    ),
    "hispanic": (
        "Adriana Alejandra Blanca Carmen Cecilia Daniela Esmeralda Gabriela Juana Liliana Margarita Maribel Marisol "
        "Paola Raquel Yesenia",
        "Alberto Alejandro Armando Arturo Carlos Diego Eduardo Enrique Fernando Gerardo Javier Jorge Miguel Pablo "
        "Rafael Ricardo",
    ),
}
# The Asian names at each place are of one origin.
_SURNAMES = {
    "white": "Bauer Erickson Huber Klein Koch Kramer Krueger Mueller Novak Schaefer Schmidt Schneider Schroeder "
    "Schwartz Weiss Yoder",
    "black": "Booker Coleman Dorsey Gaines Harris Jefferson Mosley Roberson Robinson Williams Booker Coleman Dorsey "
    "Gaines Mosley Roberson",
    "asian": "Patel Singh Nguyen Patel Tran Singh Patel Singh Pham Patel Singh Patel Singh Huynh Phan Patel",
    "hispanic": "Avalos Barajas Cervantes Espinoza Esquivel Gonzalez Hernandez Huerta Ibarra Juarez Meza Orozco "
    "Portillo Trejo Vazquez Zavala",
}

ETHNICITIES = tuple(_GIVEN)
POOL_SIZE = 16
GIVEN_NAMES = {
    (gender, ethnicity): names.split()
    for ethnicity, pools in _GIVEN.items()
    for gender, names in zip("FM", pools, strict=True)
}
SURNAMES = {ethnicity: names.split() for ethnicity, names in _SURNAMES.items()}
